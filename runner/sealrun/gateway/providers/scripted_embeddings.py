"""A scripted provider's embeddings: hashed bags of words, so that texts with words in common are close."""

import math
import re
import zlib
from collections import Counter

from sealrun.evidence.capture import Usage
from sealrun.wire.messages import Draft, Embedded
from sealrun.wire.usage import estimated_tokens

# As OpenAI's small model has, which is what tools expect unless they are told otherwise.
_USUAL_DIMENSIONS = 1536
MOST_DIMENSIONS, MOST_TEXTS = 8192, 2048


def embeddings(asked: Embedded) -> Draft:
    size = asked.dimensions or _USUAL_DIMENSIONS
    usage = Usage(input=estimated_tokens(*asked.texts), output=0)
    return Draft(id="", usage=usage, vectors=tuple(_vector(text, size) for text in asked.texts))


def _vector(text: str, size: int) -> tuple[float, ...]:
    counts = Counter(zlib.crc32(word.encode()) % size for word in re.findall(r"\w+", text.casefold()) or [""])
    length = math.hypot(*counts.values())
    return tuple(round(counts[place] / length, 6) for place in range(size))
