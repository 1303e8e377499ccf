"""The status page, its figures, and the control socket."""
