package worktree_test

func playHolder(string) {}
