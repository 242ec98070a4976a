"""What pictures and texts share: heads of classes, the masked loss, the router and their metrics."""
