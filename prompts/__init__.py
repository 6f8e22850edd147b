"""Templates, the default policy and the description banks: plain text that ships in the wheel."""
