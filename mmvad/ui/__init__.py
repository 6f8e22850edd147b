"""The moderator's app. It calls only the public API."""
