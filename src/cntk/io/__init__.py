"""Reading data in minibatches."""

from cntk.core import Value
from cntk.io import transforms
from cntk.io._cbf import CBFDeserializer
from cntk.io._ctf import CTFDeserializer, _is_tensor, sequence_to_cntk_text_format
from cntk.io._images import Base64ImageDeserializer, ImageDeserializer
from cntk.io._source import MinibatchSource
from cntk.io._speech import (
    HTKFeatureDeserializer,
    HTKMLFBinaryDeserializer,
    HTKMLFDeserializer,
    LatticeDeserializer,
)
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
from cntk.io._user import MinibatchSourceFromData, UserDeserializer, UserMinibatchSource
from cntk.logging import TraceLevel
from cntk.variables import Record
