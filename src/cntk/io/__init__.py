"""Reading data in minibatches."""

import typing as _typing

from cntk._base import lazy as _lazy
from cntk.core import Value
from cntk.io import transforms
from cntk.io._streams import (
    DEFAULT_RANDOMIZATION_WINDOW_IN_CHUNKS,
    FULL_DATA_SWEEP,
    INFINITELY_REPEAT,
    MinibatchData,
    StreamConfiguration,
    StreamDef,
    StreamDefs,
    StreamInformation,
)
from cntk.logging import TraceLevel
from cntk.variables import Record

if _typing.TYPE_CHECKING:
    from cntk.io._ctf import CTFDeserializer
    from cntk.io._source import MinibatchSource
    from cntk.io._user import MinibatchSourceFromData, UserMinibatchSource

_lazy.import_on_use(
    __name__,
    _cbf="CBFDeserializer",
    _ctf="CTFDeserializer _is_tensor sequence_to_cntk_text_format",
    _images="Base64ImageDeserializer ImageDeserializer",
    _source="MinibatchSource",
    _speech="HTKFeatureDeserializer HTKMLFBinaryDeserializer HTKMLFDeserializer "
    "LatticeDeserializer",
    _user="MinibatchSourceFromData UserDeserializer UserMinibatchSource",
)
