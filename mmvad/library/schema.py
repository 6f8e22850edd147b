"""The library's tables. They must work in SQLite 3.34."""

from mmvad.library import words

FORMAT_VERSION = 3

_ID = "id INTEGER PRIMARY KEY AUTOINCREMENT"
_OF_VIDEO = "video_id INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE"
_OF_ITEM = "item_id INTEGER NOT NULL REFERENCES items ON DELETE CASCADE"
_MOMENT = f"{_ID}, {_OF_VIDEO}, start_s REAL, end_s REAL, level REAL, vector BLOB"

_TABLES = {
    "settings": "name TEXT PRIMARY KEY, value NOT NULL",
    "policies": "version INTEGER PRIMARY KEY, policy TEXT, is_default INTEGER, origin TEXT, author TEXT, at TEXT",
    # Bytes, and what was observed in them. `obscured` is null, 'thumbnails' or 'footage'.
    "videos": f"{_ID}, content TEXT UNIQUE NOT NULL, obscured TEXT",
    "scans": f"{_OF_VIDEO} PRIMARY KEY, header TEXT NOT NULL",
    "signals": f"{_OF_VIDEO}, name TEXT, model TEXT, data BLOB NOT NULL, PRIMARY KEY (video_id, name)",
    "thumbnails": f"{_OF_VIDEO}, time_s REAL, jpeg BLOB, PRIMARY KEY (video_id, time_s)",
    "moments": _MOMENT,
    "sound_moments": _MOMENT,
    "copies": f"{_OF_VIDEO}, original_id INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE, offset_s REAL",
    # Cases. An upload's `source` is relative to the library. `stamp` is null once the bytes no longer lie there, and
    # `footage_at` once they have expired. The columns from `revision` on follow from revisions and decisions.
    "items": f"""{_ID}, {_OF_VIDEO}, source BLOB NOT NULL, stamp TEXT, upload_name BLOB, external_id TEXT UNIQUE,
        uploader TEXT NOT NULL DEFAULT '', metadata TEXT NOT NULL DEFAULT '{{}}', labels TEXT NOT NULL DEFAULT '[]',
        added_at TEXT NOT NULL, footage_at TEXT, on_hold INTEGER NOT NULL DEFAULT 0,
        revision INTEGER NOT NULL DEFAULT 0, verdict TEXT, score REAL, urgency REAL, duration_s REAL, summary TEXT,
        judged_with TEXT, explained INTEGER, decision TEXT, reopened TEXT""",
    "revisions": f"""{_OF_ITEM}, number INTEGER, policy_version INTEGER REFERENCES policies, at TEXT, report BLOB,
        PRIMARY KEY (item_id, number)""",
    "decisions": f"""{_ID}, {_OF_ITEM}, revision INTEGER, action TEXT, label TEXT, note TEXT, moderator TEXT, at TEXT,
        events TEXT, accepted TEXT, rejected TEXT""",
    "undos": "decision_id INTEGER PRIMARY KEY REFERENCES decisions ON DELETE CASCADE, moderator TEXT, at TEXT",
    "marks": f"{_OF_ITEM}, kind TEXT, name TEXT, start_s REAL, end_s REAL, score REAL, why TEXT",
    "jobs": f"{_ID}, {_OF_ITEM} UNIQUE, status TEXT NOT NULL, crashes INTEGER NOT NULL DEFAULT 0",
    # What a removal has yet to delete outside this file: an upload, or rows of a vector index.
    "trash": f"{_ID}, path BLOB, index_name TEXT, index_ids TEXT",
}
_INDEXES = {
    "items_by_urgency": "items (urgency DESC, id, verdict, decision, added_at)",
    "items_by_decision": "items (decision, urgency DESC, id, verdict, added_at, reopened)",
    "items_by_added_at": "items (added_at)",
    "items_by_footage_at": "items (footage_at)",
    "items_by_source": "items (source)",
    "items_by_upload_name": "items (upload_name)",
    "items_by_judged_with": "items (judged_with)",
    "marks_by_name": "marks (name, score DESC, kind, item_id)",
    "copies_by_original": "copies (original_id)",
    **{f"{table}_by_video": f"{table} (video_id)" for table in ("items", "moments", "sound_moments", "copies")},
    **{f"{table}_by_item": f"{table} (item_id)" for table in ("marks", "decisions")},
}

STATEMENTS = (
    *(f"CREATE TABLE IF NOT EXISTS {name} ({columns})" for name, columns in _TABLES.items()),
    *(f"CREATE INDEX IF NOT EXISTS {name} ON {columns}" for name, columns in _INDEXES.items()),
    *(
        f"CREATE TRIGGER {table}_stay BEFORE UPDATE ON {table} BEGIN SELECT raise(ABORT, 'never edited'); END"
        for table in ("policies", "revisions", "decisions", "undos")
    ),
    *words.SCHEMA,
)
