package confine

func candidates() []candidate {
	return []candidate{
		{Sandbox{Name: "bubblewrap", Nests: true, start: startInBubblewrap}, "install the bubblewrap package, and allow unprivileged user namespaces"},
		{Sandbox{Name: "Landlock", allowsOnly: true, start: startInLandlock}, "use Linux 5.19 or later, with Landlock switched on"},
	}
}
