"""Suites: what each is, where they are declared, and measuring one."""
