"""Works out who made each change, and how sure that is."""
