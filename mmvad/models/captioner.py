"""Any transformers vision-language model, on this machine."""

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from mmvad.models.hub import fetch, loading
from mmvad.models.pretrained import generating, load_generator


class LocalCaptioner:
    def __init__(self, name: str, device: str) -> None:
        checkpoint = fetch(name)
        with loading(checkpoint, "captioner"):
            self._model = load_generator(AutoModelForImageTextToText, checkpoint, device)
            self._processor = AutoProcessor.from_pretrained(checkpoint.folder)
        if hasattr(self._processor.image_processor, "do_image_splitting"):
            # Tiles cost 17 times as much, and a video frame has no finer detail to give them.
            self._processor.image_processor.do_image_splitting = False
            self._processor.image_processor.size = self._processor.image_processor.max_image_size

    @torch.inference_mode()
    def describe(self, image: np.ndarray, instruction: str, max_tokens: int) -> str:
        with generating("captioner"):
            text = None
            # A model without a chat template, such as BLIP, captions unprompted.
            if self._processor.chat_template:
                content = [{"type": "image"}, {"type": "text", "text": instruction}]
                text = self._processor.apply_chat_template(
                    [{"role": "user", "content": content}], add_generation_prompt=True
                )
            inputs = self._processor(images=[Image.fromarray(image)], text=text, return_tensors="pt")
            inputs = inputs.to(self._model.device, self._model.dtype)
            output = self._model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)[0]
            echoes_prompt = text is not None and not self._model.config.is_encoder_decoder
            reply = output[inputs["input_ids"].shape[1] :] if echoes_prompt else output
            return self._processor.decode(reply, skip_special_tokens=True).strip()
