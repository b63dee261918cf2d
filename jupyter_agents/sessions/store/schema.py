"""The tables of `sessions.db`, as the migrations that make them."""

TOKENIZE = "tokenize = 'unicode61 remove_diacritics 2'"
_SEARCH = f"""
    CREATE TABLE passages (
        id INTEGER PRIMARY KEY,
        session TEXT NOT NULL,
        seq INTEGER NOT NULL,
        time TEXT NOT NULL,
        kind TEXT NOT NULL,
        text TEXT NOT NULL
    );
    CREATE UNIQUE INDEX passages_in_order ON passages (session, seq);
    CREATE TABLE indexed (
        session TEXT PRIMARY KEY,
        settled INTEGER NOT NULL,
        seen INTEGER NOT NULL
    );
    CREATE VIRTUAL TABLE words USING fts5 (
        text, content = passages, content_rowid = id, {TOKENIZE}
    );
    CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
        INSERT INTO words (rowid, text) VALUES (new.id, new.text);
    END;
    CREATE TRIGGER passage_deleted AFTER DELETE ON passages BEGIN
        INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, old.text);
    END
"""
# Questions and their answers were once left out of the index.
WITH_ANSWERS = """
    DELETE FROM indexed WHERE session IN (SELECT session FROM events WHERE type = 'request')
"""
_MEMORY = """
    CREATE TABLE notes (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        session TEXT,
        text TEXT NOT NULL,
        record BLOB NOT NULL
    );
    CREATE VIRTUAL TABLE notes_index USING fts5(
        text, content=notes, content_rowid=number, tokenize='porter unicode61 remove_diacritics 2'
    );
    CREATE TRIGGER note_added AFTER INSERT ON notes BEGIN
        INSERT INTO notes_index (rowid, text) VALUES (new.number, new.text);
    END;
    CREATE TRIGGER note_deleted AFTER DELETE ON notes BEGIN
        INSERT INTO notes_index (notes_index, rowid, text) VALUES ('delete', old.number, old.text);
    END;
    CREATE TRIGGER note_edited AFTER UPDATE ON notes BEGIN
        INSERT INTO notes_index (notes_index, rowid, text) VALUES ('delete', old.number, old.text);
        INSERT INTO notes_index (rowid, text) VALUES (new.number, new.text);
    END;
    CREATE TABLE memory_off (off INTEGER PRIMARY KEY)
"""
_COMMENTS = """
    CREATE TABLE comments (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        session TEXT NOT NULL,
        record BLOB NOT NULL
    );
    CREATE INDEX comments_by_session ON comments (session)
"""
_BOOKMARKS = """
    CREATE TABLE bookmarks (id TEXT PRIMARY KEY, session TEXT NOT NULL, record BLOB NOT NULL)
"""
_SCHEDULES = """
    CREATE TABLE schedules (
        id TEXT PRIMARY KEY,
        session TEXT NOT NULL,
        paused TEXT,
        record BLOB NOT NULL
    )
"""
MIGRATIONS = [
    """
    CREATE TABLE sessions (id TEXT PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE turns (
        position INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        session TEXT NOT NULL,
        state TEXT NOT NULL,
        record BLOB NOT NULL
    );
    CREATE INDEX turns_by_session ON turns (session, state);
    CREATE TABLE events (
        session TEXT NOT NULL,
        seq INTEGER NOT NULL,
        turn TEXT,
        type TEXT NOT NULL,
        event BLOB NOT NULL,
        PRIMARY KEY (session, seq)
    );
    CREATE INDEX events_by_turn ON events (turn, type, seq);
    CREATE TABLE outputs (
        session TEXT NOT NULL,
        call TEXT NOT NULL,
        output BLOB NOT NULL,
        PRIMARY KEY (session, call)
    );
    CREATE TABLE screens (
        session TEXT PRIMARY KEY,
        columns INTEGER NOT NULL,
        rows INTEGER NOT NULL,
        text TEXT NOT NULL
    )
    """,
    _SEARCH,
    _MEMORY,
    WITH_ANSWERS,
    _COMMENTS,
    _BOOKMARKS,
    _SCHEDULES,
    "CREATE TABLE backed_up (latest REAL NOT NULL); INSERT INTO backed_up VALUES (0)",
    "CREATE INDEX IF NOT EXISTS turns_in_order ON turns (session, position)",
]
PER_SESSION = (
    "schedules",
    "bookmarks",
    "turns",
    "notes",
    "events",
    "outputs",
    "screens",
    "passages",
    "indexed",
    "comments",
)
# A full-text index keeps the words of a deleted row until its pages are merged.
FORGET_PASSAGES = "INSERT INTO words (words) VALUES ('optimize')"
FORGET_NOTES = "INSERT INTO notes_index (notes_index) VALUES ('optimize')"
