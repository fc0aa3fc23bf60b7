"""Suites: what each is, where it is declared, and measuring one."""
