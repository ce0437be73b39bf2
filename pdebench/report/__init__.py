"""Records to tables, figures and HTML. Solves nothing. The only importer of matplotlib."""
