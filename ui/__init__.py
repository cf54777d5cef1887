"""The Qt application.

Layers, from the top down: methods, shell, dialogs, output, views, session, widgets.
"""
