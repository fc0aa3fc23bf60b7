"""The functions behind the public Python names, which the commands call too."""

import os

# A file or a folder, or for a lake also an s3:// URL. None stands for the default.
Location = str | os.PathLike[str] | None
