class GeneratedMotions: pass
