"""Write-once storage: objects, packs and snapshots."""
