"""GiffCF."""
