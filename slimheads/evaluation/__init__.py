"""An exported model and labelled examples -> metrics, predictions and a report."""
