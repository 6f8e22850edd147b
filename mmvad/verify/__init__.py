"""The second look: verifiers examine candidates on frames read again, and revise them."""
