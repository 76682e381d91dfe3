"""The archiver's web layer: the REST API, the routes for other programs' clients, and the viewer."""
