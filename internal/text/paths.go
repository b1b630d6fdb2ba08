package text

// Paths is [List] for paths, each spelt by [Path].
func Paths(paths []string, limit int) string {
	shown := make([]string, len(paths))
	for i, path := range paths {
		shown[i] = Path(path)
	}
	return List(shown, limit)
}
