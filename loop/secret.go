package loop

// Secret returns a reference to the secret of the given name, for use alone or
// inside a longer text. A [Host] resolves it only when it makes a connection.
func Secret(name string) string { return "${secret:" + name + "}" }
