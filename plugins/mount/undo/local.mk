if PLUGIN_UNDO
endif
