"""The page `/docs`, which shows the OpenAPI document in Swagger UI."""
