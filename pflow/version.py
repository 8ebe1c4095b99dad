"""The release. It has a file of its own, so that no module need import the package's top."""

__version__ = "0.3.1"
