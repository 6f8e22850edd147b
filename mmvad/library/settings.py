"""What a library keeps, and how it treats the people in it."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from mmvad.errors import UsageError
from mmvad.library.store import Store

Days = Annotated[int | float, Field(gt=0, le=100_000)]


class Settings(BaseModel, extra="forbid", frozen=True):
    keep_footage_days: Days | None = None
    keep_cases_days: Days | None = None
    obscure_people: bool = False


def settings_of(store: Store) -> Settings:
    return Settings.model_validate_json(store.setting("settings") or "{}")


def change_settings(store: Store, **changes: Any) -> None:
    with store.writing():
        try:
            settings = Settings(**settings_of(store).model_dump() | changes)
        except ValidationError as error:
            [mistake, *_] = error.errors()
            raise UsageError(f"{mistake['loc'][0]}: {mistake['msg']}.") from None
        store.set_settings(settings=settings.model_dump_json())
