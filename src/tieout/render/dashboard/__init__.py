"""``dashboard``: one page for someone who was just paged. It says what broke, when, where, and what to run next."""
