"""Backbone, context attention, graph encoder, head and checkpoint."""
