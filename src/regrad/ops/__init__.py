"""Every op, each defined once. Calling one on nodes builds a node."""

from regrad.ops.alignment import ctc_loss, edit_distance
from regrad.ops.callback import callback
from regrad.ops.control import grad, row_grad, scan
from regrad.ops.convolution import convolve, convolve_transposed
from regrad.ops.elementwise import *
from regrad.ops.indexing import *
from regrad.ops.linear import contract
from regrad.ops.normalization import batch_norm, normalize, track_statistics
from regrad.ops.pooling import average_pool, max_pool, max_unpool, region_max_pool
from regrad.ops.random import choose, draw, expected_picks
from regrad.ops.ranking import cosine_similarity, lambda_rank, ndcg_at_1
from regrad.ops.reduce import *
from regrad.ops.sequence import length_mask, put_steps, shift, take_steps
from regrad.ops.shape import *
