"""Makes runs, by joining examples with answers that were saved elsewhere, stored earlier or asked for now."""
