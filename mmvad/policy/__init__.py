"""What to look for: the policy's schema and its readers."""

from mmvad.policy.schema import MAX_TEXT_LENGTH, Context, Label, Names, Policy

__all__ = ["MAX_TEXT_LENGTH", "Context", "Label", "Names", "Policy"]
