"""The analyzer, charts, tables and sentences of a probe map."""
