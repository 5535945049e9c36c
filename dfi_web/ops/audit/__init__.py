"""What an auditor reads: the audit trail and the consent register. Neither shows a face."""
