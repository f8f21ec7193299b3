"""The catalog: databases, tables and views, and how their names are resolved. It knows no session or engine."""
