"""Loaders for well-known data sets. Each looks in its folder first, and downloads what it lacks."""

from ngraph.frontends.neon.data.cifar10 import CIFAR10
from ngraph.frontends.neon.data.cifar100 import CIFAR100
from ngraph.frontends.neon.data.imdb import IMDB
from ngraph.frontends.neon.data.librispeech import Librispeech
from ngraph.frontends.neon.data.mnist import MNIST
from ngraph.frontends.neon.data.ptb import PTB
from ngraph.frontends.neon.data.shakespeare import Shakespeare
from ngraph.frontends.neon.data.tsp import TSP
