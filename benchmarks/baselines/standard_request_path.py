"""`esplugin` with `FastPathMiddleware` disabled, so that every request takes Litestar's standard path."""

from unittest.mock import patch

from esplugin.cli import main

if __name__ == "__main__":
    with patch("esplugin.service.routes.decorator.FastPathMiddleware", lambda app, parse_argument: app):
        main()
