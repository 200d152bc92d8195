"""Readers that write their answers, generating some words and copying others."""
