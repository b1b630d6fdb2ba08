// Package sim tests the scheduler and the engine over an in-memory world.
//
// A seed decides everything: the plan, the order in which jobs end, what fails,
// when the process is killed, and what a person does meanwhile. A failure names
// its seed, and replays with the whole story:
//
//	go test ./internal/run/sim -run 'TestSimulation$' -seed 1234 -seeds 1
package sim
