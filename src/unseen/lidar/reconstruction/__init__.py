"""The default methods: finding the surfaces."""
