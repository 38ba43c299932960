"""Compiling, random streams, expressions, quadrature and the linear algebra of model lists."""
