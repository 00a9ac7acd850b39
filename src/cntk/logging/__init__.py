"""Progress reports, and searching and drawing graphs."""

from cntk.logging import graph, progress_print
from cntk.logging._writer import ProgressWriter, TraceLevel, get_trace_level, set_trace_level
from cntk.logging.graph import (
    depth_first_search,
    find_all_with_name,
    find_by_name,
    find_by_uid,
    get_node_outputs,
    plot,
)
from cntk.logging.progress_print import (
    ProgressPrinter,
    TensorBoardProgressWriter,
    TrainingSummaryProgressCallback,
    log_number_of_parameters,
)
