"""Step three: weighs what each log ends on with what Kubernetes knows. The rules need no database and no clock."""
