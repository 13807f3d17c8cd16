check_suites += []
