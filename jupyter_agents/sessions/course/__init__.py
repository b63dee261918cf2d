"""What a course needs of sessions: the policy's hold on them, usage, the audit trail, hand-ins."""
