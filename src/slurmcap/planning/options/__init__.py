"""What could be done, each replayed: changes of policy, of hardware, and of both."""
