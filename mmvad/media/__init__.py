"""The only code that opens a media file."""
