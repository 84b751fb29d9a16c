"""Reading faces as people have them: folders, lists, array files, and data in memory."""

from hsgcore.sources.batches import array_source, as_batch
from hsgcore.sources.blank import refuse_blank
from hsgcore.sources.given import largest_first, sources_of
from hsgcore.sources.images import read_image
from hsgcore.sources.locations import read_source
from hsgcore.sources.pixels import content_digest, to_grey, vector_digests
from hsgcore.sources.samples import Sample, Source, clean_identity, printable, stored_path

__all__ = [
    "Sample",
    "Source",
    "array_source",
    "as_batch",
    "clean_identity",
    "content_digest",
    "largest_first",
    "printable",
    "read_image",
    "read_source",
    "refuse_blank",
    "sources_of",
    "stored_path",
    "to_grey",
    "vector_digests",
]
