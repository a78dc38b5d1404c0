"""Closed-form recommenders: graph filters, a linear regression and nearest neighbours."""
