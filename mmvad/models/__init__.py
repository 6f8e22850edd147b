"""The only code that loads a pretrained model.

torch and transformers take seconds to import, so the modules that the CPU path needs import them only to convert.
"""
