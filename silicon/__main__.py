from silicon.cli import main

raise SystemExit(main())
