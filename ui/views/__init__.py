"""The view base class, the plugin interface, and the views that all methods share."""
